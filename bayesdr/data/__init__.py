"""Getting data: file readers, bundled studies and a simulator."""
