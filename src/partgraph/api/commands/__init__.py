"""The methods of `PartGraph`, by topic. Each imports its work when called, so that light ones start fast."""
