"""What a TCGA or TARGET barcode says: the patient, and whether the tissue is normal."""

import re

# Project, site and patient; then the sample type (01 to 09 tumour, 10 to 19 normal) and the rest.
_BARCODE = re.compile(r"(?P<patient>TCGA-\w{2}-\w{4}|TARGET-\d\d-\w{6})(-(?P<type>\d\d)[\w-]*)?")


def barcode(name: object) -> str | None:
    """The barcode in capitals and with hyphens, or None if the name is not one."""
    match = _parsed(name)
    return match[0] if match else None


def patient_of(name: object) -> str | None:
    """The part of a barcode that names the patient, or None if the name is not a barcode."""
    match = _parsed(name)
    return match["patient"] if match else None


def tissue_of(name: object) -> str | None:
    """Either "tumour" or "normal", or None if the name does not tell."""
    match = _parsed(name)
    if match is None or match["type"] is None:
        return None
    return "normal" if match["type"].startswith("1") else "tumour"


def _parsed(name: object) -> re.Match[str] | None:
    return _BARCODE.fullmatch(str(name).strip().upper().replace(".", "-").replace("_", "-"))
