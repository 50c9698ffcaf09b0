from mcges.drawing.diagram import wrapped


def test_lines_break_at_the_joints_of_a_name_but_not_at_a_decimal_point():
    assert wrapped("petal.width_cm", 8) == "petal.\nwidth_cm"
    assert wrapped("width <= 0.123456", 12) == "width <=\n0.123456"
