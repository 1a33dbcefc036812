"""Install the four top-level folders under one namespace, where they cannot shadow a user's own."""

from setuptools import find_namespace_packages, setup

LAYERS = ("hub", "actors", "storage", "protocol")

setup(
    package_dir={f"patchdiff_hub.{layer}": layer for layer in LAYERS},
    packages=[
        f"patchdiff_hub.{package}"
        for package in find_namespace_packages(include=[f"{layer}*" for layer in LAYERS])
    ],
)
