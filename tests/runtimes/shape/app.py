"""outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot."""


def leaf(count):
    total = 0
    for i in range(count):
        total = (total * 31 + i) % 1000003  # hot
    return total


def middle(count):
    return leaf(count) + 1  # calls leaf


def outer():
    for _ in range(100):
        middle(100_000)  # calls middle


outer()
