"""What pipelines, instruments and portals write, in the layouts of their documentation."""

import gzip
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayesdr.data.readers import read_annotation, read_expression, read_samples

RDS = Path(__file__).parent / "cases"
STAR_TALLIES = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
HTSEQ_TALLIES = ["__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned"]


def tabs(*lines):
    return "".join(line.replace(",", "\t") + "\n" for line in lines)


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.tsv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return path

    return write


# For each pipeline: a file's name, the lines before the genes, and a gene's line.
ONE_SAMPLE = {
    "salmon": (
        "{}/quant.sf",
        ["Name,Length,EffectiveLength,TPM,NumReads"],
        "{},900,0.5,7.5,{}.000",
    ),
    "nested": ("{}/out/quant.sf.gz", ["Name,Length,EffectiveLength,TPM,NumReads"], "{},9,8,7,{}"),
    "kallisto": ("{}/abundance.tsv", ["target_id,length,eff_length,est_counts,tpm"], "{},9,8,{},7"),
    "RSEM": (
        "{}.genes.results",
        ["gene_id,transcript_id(s),length,effective_length,expected_count,TPM,FPKM"],
        "{},t,900.00,719.50,{}.00,7.50,6.50",
    ),
    "RSEM isoforms": (
        "{}.isoforms.results",
        ["transcript_id,gene_id,length,effective_length,expected_count,TPM,FPKM,IsoPct"],
        "{},G,900,719.50,{}.00,7.50,6.50,50.00",
    ),
    "STAR": ("{}_ReadsPerGene.out.tab", [f"{n},9,9,9" for n in STAR_TALLIES], "{},{},40,50"),
    "GDC": (
        "some-uuid-{0}/{0}.rna_seq.augmented_star_gene_counts.tsv",
        [
            "# gene-model: GENCODE v36",
            "gene_id,gene_name,gene_type,unstranded,stranded_first,stranded_second,tpm_unstranded",
            *(f"{name},,,9,9,9," for name in STAR_TALLIES),
        ],
        "{},TP53,protein_coding,{},40,50,7.5",
    ),
}


def write_samples(file, name):
    pattern, head, line = ONE_SAMPLE[name]
    return [
        file(
            tabs(*head, line.format("a.1", 100 * n), line.format("b.2", n)), pattern.format(f"P{n}")
        )
        for n in (1, 2)
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ONE_SAMPLE)
def test_one_file_for_each_sample(file, tmp_path, name):
    paths = write_samples(file, name)
    for source in paths, tmp_path:
        X = read_expression(source)
        assert X.to_dict() == {"a.1": {"P1": 100, "P2": 200}, "b.2": {"P1": 1, "P2": 2}}
        assert X.attrs["scale"] == "counts"
    assert read_expression(paths[0]).shape == (1, 2)
    assert read_annotation(tmp_path).index.equals(X.columns)
    summed = read_expression(tmp_path, gene_map={"a": "G", "b": "G"})
    assert summed["G"].tolist() == [101, 202] and summed.attrs["scale"] == "counts"


@pytest.mark.parametrize(
    ("header", "scale"),
    [
        ("Gene ID,Coverage,TPM,FPKM", "abundances"),
        ("tracking_id,coverage,FPKM,FPKM_conf_lo", "abundances"),
        ("gene_id,scaled_estimate,raw_count,other", "counts"),
        ("miRNA_ID,reads_per_million_miRNA_mapped,read_count,other", "counts"),
    ],
)
def test_further_tables_of_one_sample(file, header, scale):
    X = read_expression(file(tabs(header, "a,1,20,3"), "P1.tsv"))
    assert X.to_dict() == {"a": {"P1": 20}} and X.attrs["scale"] == scale


def test_other_values_on_request(file):
    paths = write_samples(file, "GDC")
    X = read_expression(paths, value_column="tpm_unstranded", gene_column="gene_name")
    assert X.loc["P1"].tolist() == [7.5, 7.5] and X.columns[0] == "TP53"
    assert X.attrs["scale"] == "abundances"
    with pytest.raises(ValueError, match=r"value_column=.*'tpm_unstranded'"):
        read_expression(paths, value_column="tpm")


def test_a_stranded_library_is_pointed_out(file):
    path = file(tabs(*(f"{n},9,9,9" for n in STAR_TALLIES), "a,90,2,95", "b,50,1,52"))
    with pytest.warns(UserWarning, match="stranded.*value_column='reverse'"):
        assert read_expression(path).iloc[0].tolist() == [90, 50]
    assert read_expression(path, value_column="reverse").iloc[0].tolist() == [95, 52]


def test_a_folder_names_what_it_leaves_out(file, tmp_path):
    write_samples(file, "salmon")
    file("{}", "P1/cmd_info.json")
    file("{}", "P3/cmd_info.json")
    with pytest.warns(UserWarning, match="left out 'P3'"):
        assert read_expression(tmp_path).index.tolist() == ["P1", "P2"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="no files"):
        read_expression(tmp_path / "empty")


def test_a_folder_of_htseq_counts(file, tmp_path):
    for n in 1, 2:
        file(tabs(f"a,{n}", "b,5", *(f"{t},9" for t in HTSEQ_TALLIES)), f"P{n}.htseq.counts.gz")
    file("sample,group\nP1,a\n", "groups.csv")
    with pytest.warns(UserWarning, match="left out 'groups.csv'"):
        X = read_expression(tmp_path)
    assert X.to_dict("list") == {"a": [1, 2], "b": [5, 5]} and X.attrs["scale"] == "counts"
    assert "__no_feature" in X.attrs["notes"][0]


def test_htseq_with_several_bams_and_attributes(file):
    lines = ["a,TP53,1,10,20", "b,MAX,2,30,40", "c,,3,5,6", *(f"{t},,,9,9" for t in HTSEQ_TALLIES)]
    with pytest.warns(UserWarning, match="by position"):
        X = read_expression(file(tabs(*lines)))
    assert X.to_dict("list") == {"a": [10, 20], "b": [30, 40], "c": [5, 6]}
    assert isinstance(X.index, pd.RangeIndex)
    named = read_expression(file(tabs(",,,x.bam,y.bam", *lines)))
    assert named.equals(X.set_axis(["x.bam", "y.bam"]))
    one = read_expression(file(tabs(*(line.rpartition(",")[0] for line in lines)), "P1.tsv"))
    assert one.loc["P1"].tolist() == [10, 30, 5]


def test_tallies_that_were_logged_are_no_sign_of_counts(file):
    X = read_expression(file(tabs("gene,x,y", "a,1.5,2.5", "b,0,3.25", "__no_feature,9.5,9.5")))
    assert X.shape == (2, 2) and "scale" not in X.attrs


def test_tallies_in_h5ad(tmp_path):
    import anndata

    values = pd.DataFrame([[1.0, 9, 9]], ["x.bam"], ["a", "__no_feature", "__ambiguous"])
    anndata.AnnData(values).write_h5ad(tmp_path / "counts.h5ad")
    assert read_expression(tmp_path / "counts.h5ad").to_dict() == {"a": {"x.bam": 1}}


@pytest.mark.parametrize("has_command", [True, False])
def test_feature_counts_with_numbers_as_extra_attributes(file, has_command):
    command = (
        '# Program:featureCounts v2.0.6; Command:"featureCounts" "--extraAttributes" "tag,level"'
    )
    samples = "x,y" if has_command else "x.bam,y.bam"
    table = tabs(f"Geneid,Chr,Start,End,Strand,Length,tag,level,{samples}", "a,1,5,9,+,5,t,2,10,20")
    X = read_expression(file(f"{command}\n{table}" if has_command else table))
    assert X["a"].tolist() == [10, 20] and X.attrs["scale"] == "counts"


MAXQUANT = tabs(
    "Protein IDs,Peptide counts (all),Gene names,Score,Intensity,Intensity A,Intensity B 1,"
    "LFQ intensity A,LFQ intensity B 1,Reverse,Potential contaminant,id",
    "P1;P2,6;2,TP53,80.1,7000,3000,4000,1000,0,,,0",
    "REV__P3,1,,1.5,7000,3000,4000,1000,2000,+,,1",
    "P4;CON__P4,1,ALB,9.5,7000,3000,4000,1000,2000,,+,2",
    "P5,3,MAX,70.1,9000,4000,5000,3000,4000,,,3",
)


def test_maxquant(file):
    with pytest.warns(UserWarning, match="Left out 2 rows"):
        X = read_expression(file(MAXQUANT))
        as_in_r = read_expression(file(MAXQUANT.replace("LFQ intensity ", "LFQ.intensity.")))
        no_lfq = read_expression(file(MAXQUANT.replace("LFQ intensity", "Peptides")))
        chosen = read_expression(file(MAXQUANT), value_column="Intensity")
    assert X.fillna(-1).to_dict() == {
        "P1;P2": {"A": 1000, "B 1": -1},
        "P5": {"A": 3000, "B 1": 4000},
    }
    assert X.attrs["scale"] == "intensities" and as_in_r.equals(X)
    assert no_lfq["P5"].tolist() == [4000, 5000] and chosen.equals(no_lfq)


def test_maxquant_channels_are_read_once(file):
    header = ",".join(f"Reporter intensity corrected {name}" for name in ["1", "2", "1 a", "2 a"])
    X = read_expression(file(tabs(f"Protein IDs,{header}", "P1,9,9,4,5")))
    assert X["P1"].to_dict() == {"1 a": 4, "2 a": 5}


def test_a_table_made_from_maxquant_keeps_its_renamed_samples(file):
    X = read_expression(file(tabs("Protein IDs,Intensity,A,B", "P1,9,4,5")))
    assert {"A", "B"} <= set(X.index)


OLINK = "SampleID;SampleType;OlinkID;Assay;AssayType;LOD;NPX;Arm\n" + "".join(
    f"{sample};{kind};OID{j};{assay};{role};0.15;{i + j}.100;{'ab'[i % 2]}\n"
    for j, (assay, role) in enumerate([("IL6", "assay"), ("IL6", "assay"), ("x", "ext_ctrl")])
    for i, (sample, kind) in enumerate([("S2", "SAMPLE"), ("S1", "SAMPLE"), ("N", "PLATE_CONTROL")])
)


def test_olink_long(file):
    with pytest.warns(UserWarning, match="Left out 5 rows"):
        X = read_expression(file(OLINK))
    assert X.columns.tolist() == ["IL6", "IL6"] and X.attrs["scale"] == "logged"
    assert X.index.tolist() == ["S2", "S1"] and X.to_numpy().tolist() == [[0.1, 1.1], [1.1, 2.1]]
    with pytest.warns(UserWarning, match="merged"):
        assert read_samples(file(OLINK))["Arm"].to_dict() == {"S2": "a", "S1": "b", "N": "a"}


def test_other_long_tables(file):
    body = "".join(f"p{i},m{j},{i + j / 2}\n" for i in range(3) for j in range(3))
    X = read_expression(file("Sample,Metabolite,Concentration\n" + body))
    assert X.shape == (3, 3) and X.loc["p2", "m1"] == 2.5
    unknown = file("who,what,much\n" + body)
    with pytest.raises(ValueError, match=r"long table.*sample_column="):
        read_expression(unknown)
    given = {"sample_column": "who", "gene_column": "what", "value_column": "much"}
    assert read_expression(unknown, **given).equals(X)
    with pytest.warns(UserWarning, match="more than one value for a gene: 'p0'"):
        assert read_expression(file("Sample,Gene,Value\n" + body + "p0,m0,9\n")).equals(X[1:])
    with pytest.warns(UserWarning, match="no sample: 'Total'"):
        assert read_expression(file("Sample,Gene,Value\n" + body + "Total,,9\n")).equals(X)
    with pytest.raises(ValueError, match="more than one value"):
        read_expression(file("Sample,Gene,Value\n" + body + body.replace("\n", "1\n")))


@pytest.mark.parametrize("labels", [["ill", "well"], [0, 15]])
def test_both_layouts_of_metaboanalyst(file, labels):
    values = np.random.default_rng(0).normal(8, size=(8, 40)).round(2)
    X = pd.DataFrame(values, pd.Index([f"P{i}" for i in range(8)], name="Sample")).add_prefix("m")
    table = pd.concat([pd.Series(labels * 4, X.index, object, name="Diet"), X], axis=1)
    numbered = table.reset_index().to_csv()
    for text in table.to_csv(), numbered, table.T.rename_axis("Sample").to_csv():
        found = read_expression(path := file(text))
        assert found.drop(columns="Diet", errors="ignore").equals(X)
        assert read_samples(path, samples=found.index)["Diet"].tolist() == labels * 4


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("<Header>\n</Header>\nCodeClass,Name,Accession,Count\nx,A,NM,1\n", "a.RCC", "NanoString"),
        ("run,v1,\nAssay,IL6,IL8\nOlinkID,OID1,OID2\nP1,1.5,2.5\n", "a.csv", "Olink's wide.*long"),
        ("x", "a.RData", "R workspace.*saveRDS"),
        ("x", "a.h5", "HDF5"),
        ("x", "a.rds", "cannot be read as an R file"),
    ],
)
def test_formats_that_are_not_read_are_named(file, text, name, cause):
    for options in {}, {"header_row": 2, "genes_in": "columns"}:
        with pytest.raises(ValueError, match=cause):
            read_expression(file(text, name), **options)


def test_rds():
    X = read_expression(RDS / "matrix.rds").fillna(-1)
    assert X.T.to_dict("list") == {"P01": [1.5, 2, -1], "P02": [4, 5, 6]}
    assert read_expression(RDS / "frame.rds").fillna(-1).equals(X)
    sheet = read_samples(RDS / "tibble.rds")
    assert sheet.loc["a"].tolist()[:4] == ["x", 1, True, "é"] and sheet.loc["b"].count() == 1
    with pytest.raises(ValueError, match="another kind of R object"):
        read_expression(RDS / "list.rds")


def test_geo_dataset_and_platform(file):
    subsets = "".join(
        f"^SUBSET = GDS1_{n}\n!subset_description = {label}\n!subset_sample_id = {ids}\n"
        f"!subset_type = disease state\n"
        for n, (label, ids) in enumerate([("ill, badly", "GSM1,GSM3"), ("well", "GSM2")])
    )
    table = tabs(
        "ID_REF,IDENTIFIER,GSM1,GSM2,GSM3,Gene ID", "1_at,A,1.5,null,3,7157", "2_at,B,4,5,6,"
    )
    comments = '#GSM1 = Value for GSM1: 5" of tissue; src: a, b\n' * 300
    path = file(
        f"{subsets}{comments}!dataset_table_begin\n{table}!dataset_table_end\n", "d.soft.gz"
    )
    assert read_expression(path)["2_at"].to_dict() == {"GSM1": 4, "GSM2": 5, "GSM3": 6}
    assert read_annotation(path).loc["1_at"].tolist() == ["A", "7157"]
    assert read_samples(path)["disease state"].sort_index().tolist()[:2] == ["ill, badly", "well"]
    table = tabs("ID,Gene title,Gene symbol,GO,GO", '1_at,a 5" gene,TP53,x,y', "2_at,a gene,TP53")
    platform = file(f"^Annotation\n!platform_table_begin\n{table}!platform_table_end\n", "p.annot")
    assert read_annotation(platform)["Gene symbol"].to_dict() == {"1_at": "TP53", "2_at": "TP53"}
    assert read_expression(path, gene_map=platform)["TP53"].tolist() == [2.75, 5, 4.5]
    with pytest.raises(ValueError, match="GEO platform"):
        read_expression(platform)


def test_the_missing_value_of_gct(file):
    lines = ["2,2,1,1", "id,score,a,b", "dose,-666,-666,2", "g1,-666,-666.0,2", "g2,8,3,4"]
    path = file("#1.3\n" + tabs(*lines))
    assert read_expression(path).isna().to_numpy().tolist() == [[True, False], [False, False]]
    assert read_samples(path)["dose"].isna().tolist() == [True, False]
    assert read_annotation(path)["score"].isna().tolist() == [True, False]


@pytest.mark.parametrize(("start", "end"), [("", ""), ("GSM1_", ".gz")])
def test_10x(file, tmp_path, start, end):
    matrix = "%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 1 5\n2 2 7\n3 1 1\n"
    path = file(matrix, f"{start}matrix.mtx{end}")
    with pytest.raises(ValueError, match=r"barcodes\.tsv beside"):
        read_expression(path)
    file("AA-1\nCC-1\n", f"{start}barcodes.tsv{end}")
    features = tabs("e1,A,Gene Expression", "e2,B,Gene Expression", "CD3,CD3,Antibody Capture")
    file(features, f"{start}features.tsv{end}")
    with pytest.warns(UserWarning, match="not genes: 'CD3'"):
        X = read_expression(tmp_path, gene_column="gene_symbol")
    assert X.to_dict() == {"A": {"AA-1": 5, "CC-1": 0}, "B": {"AA-1": 0, "CC-1": 7}}
    assert X.attrs["scale"] == "counts"


def test_a_gdc_download(file, tmp_path):
    write_samples(lambda text, name: file(text, f"download/{name}"), "GDC")
    names = [f"P{n}.rna_seq.augmented_star_gene_counts.tsv" for n in (1, 2)]
    lines = [f"u{n},{name},TCGA-AA-000{n},TCGA-AA-000{n}-01A" for n, name in enumerate(names, 1)]
    files = file(tabs("File ID,File Name,Case ID,Sample ID", *lines), "gdc_sample_sheet.2026.tsv")
    assert read_samples(files, samples=["P2", "P1"]).index.tolist() == ["P1", "P2"]
    X = read_expression(tmp_path / "download")
    assert X["a.1"].to_dict() == {"TCGA-AA-0001-01A": 100, "TCGA-AA-0002-01A": 200}
    clinical = tabs(
        "project.project_id,cases.case_id,cases.submitter_id,demographic.days_to_death,"
        "demographic.vital_status,diagnoses.days_to_last_follow_up,"
        "diagnoses.diagnosis_is_primary_disease,diagnoses.stage,treatments.treatment_type",
        "TCGA-X,u1,TCGA-AA-0001,444,Dead,30,true,II,Radiation",
        "TCGA-X,u1,TCGA-AA-0001,444,Dead,30,true,II,Surgery",
        "TCGA-X,u2,TCGA-AA-0002,'--,Alive,'--,false,IV,'--",
        "TCGA-X,u2,TCGA-AA-0002,'--,Alive,100,true,I,Surgery",
    )
    visits = ["TCGA-AA-0002,50", "TCGA-AA-0002,700", "TCGA-AA-0001,'--"]
    file(tabs("cases.submitter_id,follow_ups.days_to_follow_up", *visits), "c/follow_up.tsv")
    with pytest.warns(UserWarning, match="left empty: 'treatments.treatment_type'"):
        sheet = read_samples(file(clinical, "c/clinical.tsv"), samples=X.index)
    assert sheet.index.equals(X.index) and sheet["diagnoses.stage"].tolist() == ["II", "I"]
    assert sheet["days_to_death_or_last_follow_up"].tolist() == [444, 700]
    assert any("last_follow_up" in note for note in sheet.attrs["notes"])


def test_living_patients_without_a_time_are_counted(file):
    text = tabs("case_submitter_id,vital_status,days_to_death", "a-1,Alive,'--", "a-2,Dead,5")
    with pytest.warns(UserWarning, match=r"1 living.*follow_up\.tsv"):
        assert read_samples(file(text))["days_to_death_or_last_follow_up"].count() == 1


def test_genes_under_the_heading_sample_stay_genes(file):
    lines = [f"g{j},{['coding', 'other'][j % 2]},{j}.5,2.5" for j in range(8)]
    assert read_expression(file(tabs("Sample,biotype,a,b", *lines))).index.tolist() == ["a", "b"]


def test_cbioportal_patients_reach_their_samples(file):
    patients = file(
        tabs("#A,B", "PATIENT_ID,OS_MONTHS", "p1,5", "p2,7"), "data_clinical_patient.txt"
    )
    lines = ["#A,B,C", "PATIENT_ID,SAMPLE_ID,SITE", "p2,x,lung", "p2,y,bone", "p1,z,lung"]
    samples = file(tabs(*lines), "data_clinical_sample.txt")
    for path in patients, samples:
        months = read_samples(path, samples=["x", "y"])["OS_MONTHS"]
        assert months.to_dict() == {"x": 7, "y": 7, "z": 5}
    assert read_samples(patients, samples=["p1"]).index.tolist() == ["p1", "p2"]


def test_lanes_and_a_column_twice(file):
    text = "sample,fastq_1,group,group\nP1,a.fq,ill,ill\nP1,b.fq,ill,ill\nP2,c.fq,well,well\n"
    with pytest.warns(UserWarning, match="merged"):
        assert read_samples(file(text))["group"].to_dict() == {"P1": "ill", "P2": "well"}
    with pytest.raises(ValueError, match=r"repeats the sample ids 'P1'.*'group'"):
        read_samples(file(text.replace("b.fq,ill,ill", "b.fq,well,well")))


@pytest.mark.parametrize("as_counts", [False, True])
def test_a_name_alone_does_not_rule_out_a_sample_or_gene(file, as_counts):
    values = np.random.default_rng(1).normal(8, size=(5, 12)).round(2)
    genes = ["AGE", *(f"g{j}" for j in range(11))]
    X = pd.DataFrame(
        np.rint(2**values) if as_counts else values, ["AB", "SD", "C", "D", "E"], genes
    )
    with warnings.catch_warnings(action="error"):
        assert read_expression(file(X.T.to_csv())).equals(X)
        assert read_expression(file(X.to_csv()), genes_in="columns").equals(X)
    X = X.drop(index="SD")
    with pytest.warns(UserWarning, match="not samples: 'SD'"):
        assert read_expression(file(X.T.assign(SD=X.std()).to_csv())).equals(X)
    with pytest.warns(UserWarning, match="totals or labels: 'age', 'SEX'"):
        text = X.assign(age=[50, 61, 47, 70], SEX=[0, 1, 1, 0]).to_csv()
        assert read_expression(file(text), genes_in="columns").equals(X)


def test_genes_that_excel_made_dates_stay_apart(file):
    with pytest.warns(UserWarning, match="dates.*'1-Mar', '1-Mar', '2-Sep'"):
        X = read_expression(file("gene,a\n1-Mar,1\nMARCH2,2\n1-Mar,3\n2-Sep,4\nSEPT9,5\n"))
    assert X.columns.tolist() == ["1-Mar", "MARCH2", "1-Mar (2)", "2-Sep", "SEPT9"]


def test_hidden_sheets_and_stray_cells(tmp_path):
    import openpyxl

    book, path = openpyxl.Workbook(), tmp_path / "m.xlsx"
    for page, value in (book.active, 1), (book.create_sheet("shown"), 2):
        page.append(["gene", *(f"s{j}" for j in range(200))])
        page.append(["TP53", *[value + 0.5] * 200])
    book.worksheets[0].sheet_state = "hidden"
    book["shown"]["A200000"] = "Checked by: me"
    book.save(path)
    assert read_expression(path, sheet=1).iloc[0, 0] == 1.5
    tracemalloc.start()
    X = read_expression(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert X["TP53"].tolist() == [2.5] * 200 and peak < 50e6


def test_a_gzip_bomb_is_refused(file):
    with pytest.raises(ValueError, match="over 100 times its size"):
        read_expression(file("g,0,0\n" * 2_000_000, "m.csv.gz"))


@pytest.mark.parametrize("fault", ["g,1,2", "g,1,2,3,4", "g,1,2\ng,1,2,3,4", "g,1,x2,3"])
def test_a_fault_far_down_a_long_file_is_found(file, fault):
    lines = ["gene,a,b,c", *["g,1,2,3"] * 20_001, fault, *["g,1,2,3"] * 9_000]
    with pytest.raises(ValueError, match="line 20003"):
        read_expression(file("\n".join(lines)))


@pytest.mark.parametrize(
    "lines",
    [
        ["Length,EffectiveLength,TPM,NumReads", "a,9,8.5,7.5,20"],
        [",length,eff_length,est_counts,tpm", "a,9,8.5,20,7.5"],
        ["# salmon v0.4", "# Name,Length,TPM,NumReads", "a,9,7.5,20"],
        ["#gene,unstranded,stranded_first,stranded_second", "N_unmapped,9,9,9", "a,20,9,11"],
        ["V1,V2,V3,V4", "N_unmapped,9,9,9", "a,20,9,11"],
        [",0,1,2,3", "0,N_unmapped,9,9,9", "1,a,20,9,11"],
        ["N_unmapped,X9,X9.1,X9.2", "N_multimapping,9,9,9", "a,20,9,11"],
    ],
)
def test_a_resaved_or_older_file_is_still_one_sample(file, lines):
    assert read_expression(file(tabs(*lines), "P1.tsv")).to_dict() == {"a": {"P1": 20}}


def test_three_samples_merged_from_star_stay_three(file):
    assert len(read_expression(file(tabs("gene,x,y,z", "N_unmapped,7,8,9", "a,20,9,11")))) == 3


@pytest.mark.parametrize(
    "lines",
    [
        ["Gene names,Score,LFQ intensity A,LFQ intensity B", "P1,9.177,4,5"],
        ["LFQ intensity A,LFQ intensity B,N: Score,T: Protein IDs", "#!{Type}E,E,N,T", "4,5,9,P1"],
        ["Sequence,Mass,Proteins,Intensity,Intensity A,Intensity B", "P1,9.5,Q,9,4,5"],
    ],
)
def test_tables_cut_from_maxquant_and_its_peptides(file, lines):
    assert read_expression(file(tabs(*lines))).to_dict() == {"P1": {"A": 4, "B": 5}}


def test_only_samples_follow_the_name_of_a_measure(file):
    header = "Protein IDs,LFQ intensity 1,LFQ intensity 1 b,iBAQ peptides,iBAQ,iBAQ 1,iBAQ 1 b"
    path = file(tabs(header, "P1,4,5,12,9,6,3"))
    assert read_expression(path)["P1"].to_dict() == {"1": 4, "1 b": 5}
    assert read_expression(path, value_column="iBAQ")["P1"].to_dict() == {"1": 6, "1 b": 3}
    assert "LFQ intensity 1" in read_expression(path, samples=["LFQ intensity 1"]).index


def test_olink_concentrations_with_controls_known_by_name(file):
    values = {"A1": "No Data", "A2": "1.5", "NEG_CTRL_1": "0.1", "IPC 2": "7"}
    rows = [f"{name},{assay},{value}" for assay in "xy" for name, value in values.items()]
    with pytest.warns(UserWarning, match="4 rows|no values: 'A1'"):
        X = read_expression(file(tabs("SampleID,Assay,Quantified_value", *rows)))
    assert X.to_dict("index") == {"A2": {"x": 1.5, "y": 1.5}}


def test_a_row_of_doses_is_a_label(file):
    path = file("name,a,b,c\nDose,0,0,10\nM1,1.5,2.5,3.5\nM2,4.5,5.5,6.5\n")
    with pytest.warns(UserWarning, match="labels: 'Dose'"):
        assert read_expression(path).columns.tolist() == ["M1", "M2"]
    assert read_samples(path)["Dose"].tolist() == [0, 0, 10]


def test_the_signals_of_a_geo_dataset_are_averaged(file):
    table = tabs("ID_REF,IDENTIFIER,GSM1,Gene title", "1_at,A,200,a gene", "2_at,A,400")
    path = file(f"!dataset_value_type = count\n!dataset_table_begin\n{table}!dataset_table_end\n")
    assert read_expression(path, gene_map={"1_at": "A", "2_at": "A"})["A"].item() == 300


def test_the_probes_of_a_geo_family_are_not_samples(file):
    table = tabs("ID,Gene symbol", "1_at,A")
    path = file(f"^SERIES = GSE1\n!platform_table_begin\n{table}!platform_table_end\n")
    for read in read_expression, read_samples:
        with pytest.raises(ValueError, match="series matrix"):
            read(path)


def test_a_sheet_of_ids_alone(file):
    path = file("gene,a,b,c\n" + "".join(f"g{j},{j}.5,2.5,3.5\n" for j in range(40)))
    assert read_samples(path, samples=["a", "b", "c"]).shape == (3, 0)


def test_a_pipeline_has_one_layout(file):
    paths = write_samples(file, "salmon")
    assert read_expression(paths, genes_in="columns").equals(read_expression(paths))


def test_fragpipes_measures_are_not_taken_for_samples(file):
    header = "Protein,Combined Total Peptides,A Spectral Count,A MaxLFQ Intensity"
    with pytest.raises(ValueError, match="FragPipe"):
        read_expression(file(f"{header}\nP1,3,7,1500.5\nP2,4,9,2800.5\n"))
