// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// C++ functions whose symbols are not their names in the source. Each has its own number of calls.
#include <string>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static volatile long sink;

struct User {
	KEPT virtual ~User() { sink = 0; }
	KEPT std::string name() { return "x"; }
	KEPT int age() { return 1; }
	KEPT int age() const { return 2; }
	KEPT int operator()(int number) { return number; }
};

KEPT void add(int number) { sink = number; }
KEPT void add(double number) { sink = (long)number; }
KEPT void add(const char *text, unsigned size) { sink = text[size]; }
KEPT void add(const std::string &text) { sink = (long)text.size(); }
template <typename T> KEPT T twice(T value) { return value + value; }

namespace
{
KEPT void hidden() { sink = 7; }
}

#define TIMES(count, call) for (int i = 0; i < (count); i++) call

int main()
{
	User *volatile user = new User;

	TIMES(1, add(41));
	TIMES(2, add(1.0));
	TIMES(3, add("x", 0));
	TIMES(4, add(std::string("x")));
	TIMES(5, user->name());
	TIMES(6, user->age());
	TIMES(7, static_cast<const User *>(user)->age());
	TIMES(8, (*user)(1));
	TIMES(9, twice(1));
	TIMES(10, twice(1L));
	TIMES(11, hidden());
	delete user;
}
