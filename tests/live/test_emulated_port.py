from rollwise.device.link import Link
from rollwise.job.log import LogWriter, read_log
from rollwise.job.session import Session
from rollwise.job.settings import JobSettings
from rollwise.job.state import State
from tests.board.rig import light_board, tone


def test_a_log_says_that_its_board_was_emulated_even_if_the_monitor_was_not_told(tmp_path):
    board = light_board(tone(3))
    link = Link(board)
    with LogWriter(tmp_path / "day.rwlog", JobSettings()) as writer:
        session = Session(State(JobSettings(), "COM3"), writer, 0)
        while not board.ended:
            session.take(link.read(), link.health)
        session.release()
        session.collect()
    log = read_log(tmp_path / "day.rwlog")
    assert len(log.window_utc_s) == 11
    assert log.parts[-1].emulated
