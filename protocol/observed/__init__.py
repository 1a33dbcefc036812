"""The rules of upstream PatchDIFF's tools, which the two observed profiles offer."""
