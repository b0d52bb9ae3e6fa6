// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A library with two versions of one function. */
int versioned_1(int number);
int versioned_2(int number);

__asm__(".symver versioned_1, versioned@V1");
__asm__(".symver versioned_2, versioned@@V2");

int versioned_1(int number)
{
	return number;
}

int versioned_2(int number)
{
	return 2 * number;
}
