<?php
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Spends its time in outer -> Chain::middle -> leaf, and says "ready" once the JIT has had time for them.
function leaf(int $x): int
{
    for ($i = 0; $i < 10000; $i++) {
        $x = ($x * 31 + $i) & 0xffff;
    }
    return $x;
}

class Chain
{
    public function middle(int $x): int
    {
        for ($i = 0; $i < 4; $i++) {
            $x = leaf($x);
        }
        return $x;
    }
}

function outer(int $x): int
{
    $chain = new Chain();
    for ($i = 0; $i < 10; $i++) {
        $x = $chain->middle($x);
    }
    return $x;
}

for ($round = $sum = 0; ; $round++) {
    $sum = outer($sum);
    if ($round === 20) {
        echo "ready\n";
        flush();
    }
}
