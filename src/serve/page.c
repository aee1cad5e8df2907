// Browsers let a page on disk import no files, so an import map holds the modules themselves.
#include "serve/page.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

bool hd_make_secret(struct hd_secret *secret, struct hd_error *error)
{
    uint8_t bytes[sizeof secret->text / 2];
    HD_AUTO_CLOSE int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (read(fd, bytes, sizeof bytes) != sizeof bytes)
        return hd_fail(error, HD_SYSTEM, "cannot read /dev/urandom: %m");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret->text + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

static void put_base64(FILE *out, struct hd_bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < bytes.size; i += 3) {
        uint8_t in[3] = {0};
        const size_t count = HD_MIN(bytes.size - i, 3);
        memcpy(in, bytes.data + i, count);
        const uint32_t bits = in[0] << 16 | in[1] << 8 | in[2];
        for (size_t digit = 0; digit < 4; digit++)
            putc_unlocked(digit <= count ? digits[bits >> (18 - 6 * digit) & 63] : '=', out);
    }
}

static const char *text_of(const char *name)
{
    const struct hd_viewer_file *file = hd_viewer_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->name ? file->text : "";
}

static void put_modules(FILE *out, const char *nonce)
{
    const char *separator = "";
    fprintf(out, "<script type=\"importmap\" nonce=\"%s\">{\"imports\": {", nonce);
    for (const struct hd_viewer_file *file = hd_viewer_files; file->name; file++) {
        if (!hd_ends_with(file->name, ".js"))
            continue;
        HD_AUTO_FREE char *text = hd_format("%s//# sourceURL=%s", file->text, file->name);
        fprintf(out, "%s\n\"%.*s\": \"data:text/javascript;charset=utf-8;base64,", separator,
                (int)(strlen(file->name) - strlen(".js")), file->name);
        put_base64(out, hd_bytes_of(text));
        fputc('"', out);
        separator = ",";
    }
    fprintf(out, "}}</script>\n<script type=\"module\" nonce=\"%s\">import \"main\";</script>\n",
            nonce);
}

bool hd_write_page(const struct hd_enclosure *enclosures, size_t count, FILE *out,
                   struct hd_error *error)
{
    struct hd_secret nonce;
    if (!hd_make_secret(&nonce, error))
        return false;
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; connect-src '%s'; "
            "base-uri 'none'; form-action 'none'\">\n<style nonce=\"%s\">\n%s</style>\n%s",
            nonce.text, nonce.text, count ? "none" : "self", nonce.text, text_of("style.css"),
            text_of("body.html"));
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "<script type=\"text/plain\" id=\"enclosed-%s\">", enclosures[i].name);
        put_base64(out, enclosures[i].bytes);
        fputs("</script>\n", out);
    }
    put_modules(out, nonce.text);
    return hd_check_memory(error);
}
