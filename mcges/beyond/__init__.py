"""Our methods that go beyond the paper."""
