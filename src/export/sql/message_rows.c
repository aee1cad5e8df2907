// The rows of the table of messages.
#include "export/sql/relations.h"
#include "store/comm_graph.h"

bool hd_put_message_rows(struct hd_rows *rows, struct hd_error *error)
{
    HD_AUTO_COMM_GRAPH struct hd_comm_graph graph = {0};
    if (rows->is_wanted[HD_SQL_MESSAGES] &&
        !hd_comm_graph_init(&graph, rows->run, INT64_MAX, UINT64_MAX, error))
        return false;
    HD_EACH(message, graph.messages) {
        const struct hd_comm_call *sent = &graph.calls.at[message->send.posted],
                                  *received = &graph.calls.at[message->receive.done];
        if (sent->site && hd_range_holds(rows->filter.query->range, sent->begin) &&
            hd_filter_keeps_track(&rows->filter, sent->track))
            HD_PUT_ROW(rows, HD_SQL_MESSAGES, hd_number_cell(message->source),
                       hd_number_cell(message->target), hd_number_cell(message->tag),
                       hd_number_cell((int64_t)message->bytes), hd_number_cell(sent->begin),
                       received->site ? hd_number_cell(received->end) : HD_NULL_CELL);
    }
    return true;
}
