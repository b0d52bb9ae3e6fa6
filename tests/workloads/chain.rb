# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Spends its time in outer -> middle -> leaf, and says "ready" once YJIT has had time for them.
module Chain
  def self.leaf(x)
    i = 0
    while i < 10_000
      x = (x * 31 + i) & 0xffff
      i += 1
    end
    x
  end

  class Link
    def middle(x)
      Chain.leaf(Chain.leaf(x))
    end
  end
end

LINK = Chain::Link.new

def outer(x)
  (1..3).each { x = LINK.middle(x) }
  x
end

sum = round = 0
while true
  sum = outer(sum)
  $stdout.syswrite("ready\n") if (round += 1) == 35
end
