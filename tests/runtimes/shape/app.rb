# outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
def leaf(count)
  total = i = 0
  total = (total * 31 + (i += 1)) % 1_000_003 while i < count # hot
  total
end

def middle(count)
  leaf(count) + 1 # calls leaf
end

def outer
  i = 0
  middle(2000) while (i += 1) < 500 # calls middle
end

150.times { outer }
