// Splits a plan at its GROUP BY.
#pragma once
#include "server/planner/plan.h"

// GROUP BY ALL: makes a key of each largest part of the result that has no aggregate function.
void plan_infer_keys(struct select_plan *plan);
// If the plan has keys or aggregate functions, collects the latter and restates HAVING and the
// outputs over them. Otherwise HAVING joins the filter.
MUST_CHECK int plan_grouping(struct select_plan *plan, struct error *err);
