// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the recorder decides with no host: which faults are new, its rules, and what it removes. */
#include "tests/unit/triage.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "tools/lib/snapshots.h"
#include "tools/recorder/faults.h"
#include "tools/recorder/when.h"

TEST(a_fault_that_lasts_is_new_once)
{
	struct faults faults = {};
	u64 count = 0;

	for (u64 time = SEC; time < 2 * FAULT_MEMORY_NS; time += 29 * SEC) {
		count += faults_see(&faults, "full", time);
		faults_expire(&faults, time);
	}
	assert_int_equal(count, 1);
	faults_free(&faults);
}

TEST(a_fault_that_recurs_is_new_less_and_less_often)
{
	struct faults faults = {};
	u64 time = SEC, count = 0;

	/* It is held for 30, 60, 120, 240 and then 480 s. */
	for (int i = 0; i < 100; i++, time += 300 * SEC)
		count += faults_see(&faults, "cron", time);
	assert_int_equal(count, 5);
	assert_true(faults_see(&faults, "another", time));
	faults_expire(&faults, time += FAULT_MEMORY_NS + SEC);
	assert_int_equal(dict_len(&faults.known), 0);
	assert_true(faults_see(&faults, "cron", time));
	assert_false(faults_see(&faults, "cron", time += 30 * SEC));
	assert_true(faults_see(&faults, "cron", time + 31 * SEC));
	faults_free(&faults);
}

TEST(a_fault_that_got_no_snapshot_is_new_again_later)
{
	struct faults faults = {};

	assert_true(faults_see(&faults, "saved", SEC));
	assert_true(faults_see(&faults, "lost", 5 * SEC));
	faults_retry(&faults, 5 * SEC, 8 * SEC, 20 * SEC);
	assert_false(faults_see(&faults, "lost", 19 * SEC));
	assert_false(faults_see(&faults, "saved", 20 * SEC));
	assert_true(faults_see(&faults, "lost", 20 * SEC));
	assert_false(faults_see(&faults, "lost", 21 * SEC));
	for (u64 i = 0; i < 2 * FAULTS_MAX; i++) {
		char *key = str_format("%llu", i);

		assert_true(faults_see(&faults, key, 22 * SEC + i));
		free(key);
	}
	assert_int_equal(dict_len(&faults.known), FAULTS_MAX);
	faults_free(&faults);
}

static bool triggers(struct faults *faults, u64 seconds, const char *kind, enum severity severity,
		     const char *subject, const char *victim)
{
	struct incident incident = {};
	bool is_new;

	finding_begin(&incident, severity, 0, "");
	latest_finding(&incident)->kind = kind;
	fact_text(subject(&incident), "comm", subject);
	if (victim)
		finding_victim(&(struct snapshot){}, &incident, 7, victim, NULL);
	is_new = faults_see_findings(faults, &incident, seconds * SEC);
	incident_free(&incident);
	return is_new;
}

TEST(a_known_fault_hides_its_symptoms_but_no_other_fault)
{
	struct faults faults = { .own_name = "bpflight" };

	assert_true(triggers(&faults, 1, "disk-latency", SEVERITY_WARNING, "backup", "redis"));
	assert_false(triggers(&faults, 2, "stall", SEVERITY_CRITICAL, "redis", NULL));
	assert_true(triggers(&faults, 3, "stall", SEVERITY_WARNING, "nginx", NULL));
	assert_true(triggers(&faults, 4, "oom-kill", SEVERITY_CRITICAL, "redis", NULL));
	assert_false(triggers(&faults, 10, "stall", SEVERITY_CRITICAL, "redis", NULL));
	assert_true(triggers(&faults, 11, "stall", SEVERITY_CRITICAL, "redis", NULL));
	assert_false(triggers(&faults, 12, "cpu-saturation", SEVERITY_WARNING, "bpflight", NULL));
	assert_false(triggers(&faults, 13, "disk-latency", SEVERITY_INFO, "dd", NULL));
	assert_true(triggers(&faults, 14, "crash-loop", SEVERITY_INFO, "parser", NULL));
	assert_false(triggers(&faults, 18, "cpu-saturation", SEVERITY_WARNING, "make", "api"));
	assert_false(triggers(&faults, 24, "cpu-saturation", SEVERITY_WARNING, "cc1", "api"));
	assert_true(triggers(&faults, 31, "cpu-saturation", SEVERITY_WARNING, "xz", "api"));
	faults_free(&faults);
}

static const char *parsed(const char *text)
{
	static char words[200];
	when_vec rules = {};

	if (opt_parse_when(NULL, text, &rules))
		return "refused";
	snprintf(words, sizeof(words), "%s %s %llu", when_kind_names[rules.at->kind],
		 rules.at->subject ?: "-", rules.at->threshold);
	when_free(&rules);
	return words;
}

TEST(rules_are_read_as_people_type_them)
{
	static const char *const wrong[] = { "",
					     "runq",
					     "runq>",
					     "runq>50",
					     "runq>0ms",
					     "runq<5ms",
					     "runq:a>5ms",
					     "run>5ms",
					     "runqueue>5ms",
					     "disk:>5ms",
					     "disk sda>5ms",
					     "pressure>5%",
					     "pressure:net>5%",
					     "pressure:io>100%",
					     "pressure:io>5ms",
					     "probe",
					     "probe:",
					     "probe>5ms" };

	assert_string_equal(parsed("runq>50ms"), "runq - 50000000");
	assert_string_equal(parsed(" RunQ >= 50 MS\r"), "runq - 50000000");
	assert_string_equal(parsed("disk:nvme0n1>1.5s"), "disk nvme0n1 1500000000");
	assert_string_equal(parsed("request: 80,443 > 250us"), "request 80,443 250000");
	assert_string_equal(parsed("pressure:IO>40"), "pressure IO 40");
	assert_string_equal(parsed("probe:c:read (arg3 > 9)"), "probe c:read (arg3 > 9) 0");
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_string_equal(parsed(wrong[i]), "refused");
}

static int write_files(void *fails)
{
	for (const char *const *name = LIST(SNAPSHOT_REPORT, SNAPSHOT_PAGE, SNAPSHOT_TIMELINE);
	     *name; name++) {
		int fd = creat(*name, 0600);

		assert_int_equal(ftruncate(fd, 1 << 20), 0);
		close(fd);
	}
	return fails ? fail(ENOSPC, "full") : 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

static void assert_snapshots(int directory, const char *expected)
{
	string_vec names = {};
	struct buf kinds = {};

	assert_int_equal(snapshots_list(directory, &names), 0);
	vec_for_each(name, &names)
		buf_join(&kinds, " ", strchr(*name, '-') + 1);
	assert_buf(&kinds, expected);
	strings_free(&names);
}

TEST(only_the_oldest_of_its_own_snapshots_are_removed)
{
	char path[] = "/tmp/bpflight-XXXXXX", *names[6];
	int home = open(".", O_RDONLY), directory = open(mkdtemp(path), O_RDONLY);

	for (int i = 0; i < 6; i++) {
		names[i] = snapshots_name((1790000000 + i) * SEC + 5 * MS,
					  (char[]){ (char)('a' + i), 0 });
		assert_int_equal(
			snapshots_add(directory, names[i], write_files, i == 4 ? path : NULL),
			i == 4 ? -ENOSPC : 0);
		if (!i)
			close(creat("my notes", 0600));
	}
	assert_string_equal(names[0], "20260921T141320.005Z-a");
	assert_int_equal(symlinkat(names[1], directory, "20000101T000000.000Z-link"), 0);
	assert_snapshots(directory, "link a b c d f");
	assert_int_equal(snapshots_prune(directory, 12 << 20, names[5]), 12 << 20);
	assert_int_equal(snapshots_prune(directory, (12 << 20) - 1, names[5]), 9 << 20);
	assert_snapshots(directory, "link a c d f");
	/* The clock may have been set back. */
	assert_int_equal(snapshots_prune(directory, 1, names[2]), 3 << 20);
	assert_snapshots(directory, "link a c");
	assert_int_equal(fchdir(home), 0);
	assert_int_equal(nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
	for (int i = 0; i < 6; i++)
		free(names[i]);
	close(directory);
	close(home);
}
