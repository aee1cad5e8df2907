#include "serve/http.h"

const bool hd_has_http = false;

struct hd_http *hd_http_create(struct hd_site *site, uint16_t *port, struct hd_error *error)
{
    (void)site;
    (void)port;
    hd_fail(error, HD_SYSTEM, "this heddle was built without libmicrohttpd");
    return NULL;
}

void hd_http_destroy(struct hd_http *http) { (void)http; }
