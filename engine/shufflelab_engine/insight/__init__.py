"""What a job's measurements mean: numbers, no pictures."""
