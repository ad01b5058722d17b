"""Who is in the office: addresses, groups, identity and presence."""
