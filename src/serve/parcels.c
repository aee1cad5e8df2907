#include "serve/parcels.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool hd_send_parcel(int socket, const void *bytes, size_t size, int fd)
{
    union control control = {.room = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    const struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size},
                                   .msg_iovlen = 1,
                                   .msg_control = fd < 0 ? NULL : &control,
                                   .msg_controllen = fd < 0 ? 0 : sizeof control};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool hd_receive_parcel(int socket, void *bytes, size_t size, int *fd)
{
    union control control;
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != (ssize_t)size)
        return false;
    if (CMSG_FIRSTHDR(&message))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return true;
}

bool hd_read_to_end(int socket, int watched, struct hd_buffer *bytes)
{
    enum { STEP = 64 << 10 };
    struct pollfd both[] = {{.fd = socket, .events = POLLIN}, {.fd = watched, .events = POLLRDHUP}};
    while (socket >= 0 && HD_RESERVE(*bytes, bytes->count + STEP) &&
           TEMP_FAILURE_RETRY(poll(both, HD_COUNT(both), -1)) > 0 && !both[1].revents) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(socket, bytes->at + bytes->count, STEP));
        if (got <= 0)
            return got == 0;
        bytes->count += got;
    }
    return false;
}
