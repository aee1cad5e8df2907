#include "collect/messages.h"

#include <errno.h>
#include <sys/socket.h>

bool hd_send_message(int socket, const struct hd_message *message)
{
    // Progress is not worth waiting for.
    const int flags = MSG_NOSIGNAL | (message->kind == HD_MESSAGE_PROGRESS ? MSG_DONTWAIT : 0);
    ssize_t sent;
    do
        sent = send(socket, message, sizeof *message, flags);
    while (sent < 0 && errno == EINTR);
    return sent == sizeof *message;
}

int hd_receive_message(int socket, struct hd_message *message, bool wait)
{
    ssize_t got;
    // A reset says that the other side left messages of ours unread; its own are still there.
    do
        got = recv(socket, message, sizeof *message, wait ? 0 : MSG_DONTWAIT);
    while (got < 0 && (errno == EINTR || errno == ECONNRESET));
    return got < 0 && errno == EAGAIN ? -1 : got == sizeof *message;
}
