// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The part of socket_list.h that needs BPF. */
#include "common/base/buf.h"
#include "common/loader/object.h"
#include "tools/lib/socket_list.h"

int socket_list_read(struct socket_list *list, struct object *object)
{
	struct buf records = {};
	int err = object_read_iterator_if_present(object, PROG_list_sockets_required, &records);

	socket_list_parse(list, records.data, records.len);
	buf_free(&records);
	return err;
}
