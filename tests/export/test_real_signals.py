from tools.bench import cwru


def test_the_firmware_tells_bearing_faults_apart_at_a_load_it_never_saw(reference_data):
    bearings = cwru.read_bearings(reference_data / "vibration-cwru")
    on_board, _, agreement = cwru.held_out(bearings, cwru.every_window, seed=0)
    assert on_board >= cwru.TARGET
    assert agreement >= 0.99
