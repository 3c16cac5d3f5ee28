import pytest
from support.gaze_logs import write

from mammogaze.core.errors import InputError
from mammogaze.perception.trackers import LogSettings, read_log


@pytest.fixture
def read(tmp_path):
    """Read some content from a file whose name tells nothing."""

    def read(content, columns=None, **settings):
        path = write(tmp_path / "log.dat", content)
        return read_log(path, columns=columns, settings=LogSettings(**settings))

    return read


@pytest.fixture
def refused(read):
    """The message with which some content is refused."""

    def refused(content, **options):
        with pytest.raises(InputError) as caught:
            read(content, **options)
        assert "log.dat" in str(caught.value)
        assert caught.value.problems[0].remedy
        return str(caught.value)

    return refused
