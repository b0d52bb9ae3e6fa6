// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Stays in outer -> middle -> leaf, which the compiler inlines. */
#include <cstdio>

namespace shop
{
template <typename T> struct Till {
	T total;

	void leaf()
	{
		for (int i = 0; i < 1000000; i++)
			total = (total ^ (total >> 7)) * 31;
	}
};

void announce()
{
	std::puts("ready");
	std::fflush(stdout);
}

inline void middle(Till<unsigned long> &till)
{
	till.leaf();
	till.total++;
}

static void outer(Till<unsigned long> &till)
{
	middle(till);
	till.total |= 1;
}
}

int main(int argc, char **)
{
	shop::Till<unsigned long> till = { static_cast<unsigned long>(argc) };

	shop::announce();
	for (volatile unsigned long seen = 0; seen != 77; seen = till.total)
		shop::outer(till);
}
