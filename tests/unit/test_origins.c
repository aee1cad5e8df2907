#include "collect/origins.h"
#include "testing.h"

TEST(two_signatures_with_one_place_are_both_known)
{
    static struct hd_origins origins;
    const uint64_t one = 0x5b9dd71523b0beec, other = 0x6527e3152388656f;
    assert_int_equal(hd_signature_place(one), hd_signature_place(other));
    hd_keep_origin(&origins, one, (struct hd_origin){one, .address = 1});
    assert_null(hd_recall_origin(&origins, other));
    hd_keep_origin(&origins, other, (struct hd_origin){other, .address = 2});
    assert_int_equal(hd_recall_origin(&origins, one)->address, 1);
    assert_int_equal(hd_recall_origin(&origins, other)->address, 2);

    hd_keep_origin(&origins, one, (struct hd_origin){0});
    assert_null(hd_recall_origin(&origins, one));
    assert_int_equal(hd_recall_origin(&origins, other)->address, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_signatures_with_one_place_are_both_known)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
