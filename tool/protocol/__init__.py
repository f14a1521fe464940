"""What goes in and out of the tool: the job spec, the events, and the pipe to a worker."""
