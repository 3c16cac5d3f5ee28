"""The command line. Commands import their pipelines when called, so that --help is quick."""
