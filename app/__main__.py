"""`python -m mammogaze`, for where the command is not on the path."""

from mammogaze.cli.main import main

if __name__ == "__main__":
    main()
