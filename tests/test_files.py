import os
import stat

import pytest

from mcges.files import replacing, write_file

pytestmark = pytest.mark.posix


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    path = tmp_path / "model.json"
    path.write_text("old")
    path.chmod(mode)
    with replacing(path) as draft:
        draft.write_text("new")
        assert mode_of(draft) == 0o600
    assert (path.read_text(), mode_of(path)) == ("new", mode)


def test_a_replaced_file_keeps_its_group(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    others = {os.getegid() + 1} if os.geteuid() == 0 else set(os.getgroups()) - {path.stat().st_gid}
    if not others:
        pytest.skip("this user has only one group")
    os.chown(path, -1, min(others))
    write_file(path, "new")
    assert path.stat().st_gid == min(others)


def test_a_new_file_gets_the_usual_mode(tmp_path):
    (tmp_path / "plain").write_text("")
    write_file(tmp_path / "ours", "")
    assert mode_of(tmp_path / "ours") == mode_of(tmp_path / "plain")
