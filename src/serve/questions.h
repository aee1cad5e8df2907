// questions.h: the requests that need the run itself. They get the analyses of `heddle report`.
#pragma once
#include "analyze/query.h"
#include "serve/request.h"

#include <stdio.h>

bool hd_is_question(const char *route);
/** Writes JSON. `given` is what the command line has chosen; the request narrows it. */
bool hd_answer_from_run(struct hd_run *run, const struct hd_query *given,
                        const struct hd_request *request, FILE *out, struct hd_error *error);
/** Whether a metric has amounts by path. */
bool hd_is_profiled(const struct hd_run *run, uint32_t metric);
bool hd_has_tasks_to_draw(const struct hd_run *run);
