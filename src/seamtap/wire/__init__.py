"""The providers' formats behind one neutral view. Pure: no I/O. No other package knows a provider's JSON."""
