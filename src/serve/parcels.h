// parcels.h: bytes and descriptors between the server's processes.
#pragma once
#include "base/buffer.h"

/** One message, with a descriptor unless `fd` is negative. */
bool hd_send_parcel(int socket, const void *bytes, size_t size, int fd);
/** False at the end. `fd` is left alone if none came. */
bool hd_receive_parcel(int socket, void *bytes, size_t size, int *fd);
/** False too as soon as the peer of `watched` has left, unless that is negative. */
bool hd_read_to_end(int socket, int watched, struct hd_buffer *bytes);
