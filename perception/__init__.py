"""From tracker logs to fixations, dwell clusters, regions and search measures."""
