"""Registers by "module:attribute", so that nothing is imported until it is used."""

import proxkit as pk


@pk.hookimpl
def proxkit_register(registry):
    registry.add("prox", "dead_zone", "proxkit_example.terms:DeadZone")
    registry.add("objective", "log_cosh", "proxkit_example.terms:LogCosh")
    registry.add("problem", "tolerant_regression", "proxkit_example.terms:tolerant_regression")
