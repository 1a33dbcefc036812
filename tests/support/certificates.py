"""Certificates for servers on loopback."""

from support.hubs import run


def self_signed(directory, name):
    """A certificate for a host name, which is also its own authority, and its key."""
    cert, key = directory / f"{name}.crt", directory / f"{name}.key"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"]
    made = run("openssl", *request, *names, "-out", cert, "-keyout", key)
    assert made.returncode == 0, made.stderr
    return cert, key
