"""Other people's benchmarks, as environments. Each needs its own package."""
