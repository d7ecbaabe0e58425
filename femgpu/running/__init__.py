"""Running a case: pacing the solver, recording what it gives, and stopping cleanly."""
