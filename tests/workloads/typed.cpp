// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <string>

namespace shop
{
enum class Size { Small, Large };
int stock = 42;

struct Item {
	int price = 7;
};

struct Cart : Item {
	Size size = Size::Large;

	std::string add(std::string label, const Item &item, int count);
	__attribute__((always_inline)) void touch(int times)
	{
		__asm__ volatile("" : : "r"(times) : "memory");
	}
};

__attribute__((noinline)) std::string Cart::add(std::string label, const Item &item, int count)
{
	stock -= count * item.price + price;
	touch(count);
	return label + "!";
}
}

int main(int argc, char **)
{
	shop::Cart cart;

	return cart.add("pears", shop::Item{ 9 }, argc + 2).empty();
}
