// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/base/escape.h"
#include "common/out/text.h"

TEST(an_incident_fits_its_width_and_is_escaped_whatever_it_names)
{
	for (int i = 0; i < 500; i++) {
		struct incident incident = { .heading = "heading" };
		struct line *line = incident_add_line(&incident, SECTION_CHECKS, NULL);
		struct finding *finding = incident_add_finding(&incident);
		struct buf text = {}, out = {};

		random_text(&text, 400);
		*finding = (struct finding){ "kind", buf_str(&text), buf_str(&text) };
		vec_push(&finding->next, incident_text(&incident, "bpflight %0*d", i, 0));
		line->label = i % 2 ? "label" : NULL;
		line->text = buf_str(&text);
		text_write_incident(&out, &incident);
		for (char *rest = buf_str(&out), *each; (each = strsep(&rest, "\n"));) {
			struct buf again = {};

			assert_in_range(utf8_length(each, strlen(each)), 0, INCIDENT_WIDTH);
			escape_text(&again, each, strlen(each));
			assert_buf(&again, each);
		}
		incident_free(&incident);
		buf_free(&text);
		buf_free(&out);
	}
}

TEST(victims_of_one_name_are_told_apart_by_their_containers)
{
	static const char *const pods[] = { "web-0", "web-1", "web-0", NULL };
	struct incident incident = {};
	struct finding *finding = incident_add_finding(&incident);
	struct buf out = {};

	for (size_t i = 0; i < ARRAY_SIZE(pods); i++) {
		fact_vec victim = {};

		fact_number(&victim, "pid", i + 1);
		fact_text(&victim, "comm", "nginx");
		fact_text(&victim, "pod_namespace", pods[i] ? "shop" : NULL);
		fact_text(&victim, "pod_name", pods[i]);
		vec_push(&finding->victims, victim);
	}
	finding_write_victims(&out, finding);
	assert_buf(
		&out,
		"Held up: nginx (1 and 1 more) in shop/web-0, nginx (2) in shop/web-1, nginx (4).");
	incident_free(&incident);
	buf_free(&out);
}
