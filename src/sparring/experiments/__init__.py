"""Training, evaluation, sweeps and studies."""
