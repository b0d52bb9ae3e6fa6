// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
//! Stays in outer -> middle -> leaf, which the compiler inlines.

fn leaf(mut x: u64) -> u64 {
    for _ in 0..1_000_000 {
        x = (x ^ (x >> 7)) * 31;
    }
    x
}

fn middle(x: u64) -> u64 {
    leaf(x) + 1
}

fn outer(x: u64) -> u64 {
    middle(x) | 1
}

fn main() {
    let mut x = std::process::id() as u64;
    println!("ready");
    while x != 77 {
        x = outer(x);
    }
}
