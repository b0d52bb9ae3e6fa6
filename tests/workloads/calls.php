<?php
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// calls.php FILE: once the file exists, calls getppid() 100 times by each kind of call that PHP has.
namespace Shop;

function mark() { return \posix_getppid(); }
function käse() { return mark(); }
function inner() { yield mark(); }
function between() { yield from inner(); }
function outermost() { yield from between(); }
function in_fiber() { mark(); }
function recurse($depth) { return $depth ? recurse($depth - 1) + 1 : mark(); }

class Cart
{
    public function __construct() { mark(); }
    public static function total() { return mark(); }
    public function __call($name, $arguments) { return mark(); }
}

echo "ready\n";
while (!\file_exists($argv[1])) {
    \usleep(20000);
}
for ($i = 0; $i < 100; $i++) {
    käse();
    $cart = new Cart();
    Cart::total();
    $cart->missing();
    \array_map(function ($x) { return mark(); }, [1]);
    foreach (outermost() as $unused) {
    }
    eval('\Shop\mark();');
    recurse(200);
    if (\PHP_VERSION_ID >= 80100) {
        (new \Fiber('Shop\in_fiber'))->start();
    }
}
