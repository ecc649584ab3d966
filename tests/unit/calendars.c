#include "core/sizes.h"
#include "formats/cf/units.h"
#include "tests/unit/suites.h"

#include <time.h>

START_TEST(gregorian_dates_are_those_of_the_c_library)
{
    uint64_t state = 1;
    for (int i = 0; i < 1000; i++) {
        time_t instant = random_between(&state, -200000000000, 200000000000);
        struct tm want;
        Date got;
        gmtime_r(&instant, &want);
        ck_assert(calendar_date(CALENDAR_PROLEPTIC_GREGORIAN, instant, &got));
        ck_assert(got.year == want.tm_year + 1900 && got.month == want.tm_mon + 1 &&
                  got.day == want.tm_mday && got.hour == want.tm_hour &&
                  got.minute == want.tm_min && got.second == want.tm_sec &&
                  calendar_day_of_year(CALENDAR_PROLEPTIC_GREGORIAN, got) == want.tm_yday + 1);
    }
}
END_TEST

START_TEST(dates_lead_back_to_their_instants)
{
    uint64_t state = 2;
    for (int i = 0; i < 1000; i++) {
        Instant instant = random_between(&state, -200000000000, 200000000000) + 0.25L;
        Date date;
        ck_assert(calendar_date(_i, instant, &date) && calendar_has(_i, date) &&
                  calendar_instant(_i, date) == instant);
    }
}
END_TEST

/* What cftime does not read; tests/e2e/test_times.py has the rest. */
static const struct {
    Units units;
    double value;
    const char *date; /* NULL if the units are not understood */
} TIMES[] = {
    {{"seconds since 2016-12-31 23:59:58", "utc"}, 2.5, "2016-12-31T23:59:60.5"},
    {{"seconds since 2016-12-31 23:59:58", "UTC"}, 3, "2017-01-01"},
    {{"seconds since 1972-01-01", "utc"}, 1420156800 + 27, "2017-01-01"},
    {{"months since 1960-01-01"}, 1.5, "1960-02-15T12:00"},
    {{"months since 2001-01-31"}, 1, "2001-02-28"},
    {{"months since 1960-01-01", "360"}, -0.5, "1959-12-16"},
    {{"years since 1850"}, 150, "2000-01-01"},
    {{"day as %Y%m%d.%f", "360_day"}, 19910230.25, "1991-02-30T06:00"},
    {{"weeks after 20010101T0600"}, 1, "2001-01-08T06:00"},
    {{"minutes since 2001-01-01_06:00:00"}, 1, "2001-01-01T06:01"},
    {{"seconds since 2001-01-01 00:00:00 0:00"}, 1, "2001-01-01T00:00:01"},
    {{"s since 1992-10-8 15:15:42.5 -6:00"}, 0, "1992-10-08T21:15:42.5"},
    {{"msec since 2001/02/03"}, 1, "2001-02-03T00:00:00.001"},
    {{"hour since 0000-01-01 00:00:00"}, 366, "0000-01-16T06:00"},
    {{"days since -4713-01-01 12:00"}, 2451545, "2000-01-01T12:00"},
    {{"days since 1-1-1"}, 730121 + 1 / 24.0, "2000-01-01T01:00"},
    {{"days since 2001-02-29"}},
    {{"days since 1582-10-10"}},
    {{"days since 2001-01-01", "none"}},
    {{"days since the start"}},
    {{"km from 2001"}},
};

START_TEST(units_are_read_in_their_usual_spellings)
{
    TimeScale scale;
    ck_assert_int_eq(units_read_times(&TIMES[_i].units, &scale), TIMES[_i].date != NULL);
    if (!TIMES[_i].date)
        return;
    DateText got = time_text(&scale, TIMES[_i].value);
    ck_assert_str_eq(got.text, TIMES[_i].date);
    double back = (double)time_value(&scale, time_instant(&scale, TIMES[_i].value));
    ck_assert_double_eq_tol(back, TIMES[_i].value, 1e-6);
}
END_TEST

TCase *calendar_tests(void)
{
    TCase *tests = tcase_create("calendars");
    tcase_add_test(tests, gregorian_dates_are_those_of_the_c_library);
    tcase_add_loop_test(tests, dates_lead_back_to_their_instants, 0, CALENDAR_UNKNOWN);
    tcase_add_loop_test(tests, units_are_read_in_their_usual_spellings, 0, COUNT_OF(TIMES));
    return tests;
}
