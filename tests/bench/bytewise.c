/* A comparator that orders text as the built-in one does, so that a sort by it can be checked against the peers'. */
#include <mr.h>

static int compare(struct mr_bytes a, struct mr_bytes b)
{
	int sign = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);

	return sign ? sign : (a.size > b.size) - (a.size < b.size);
}

static const struct mr_plugin_comparator comparators[] = {{"bytewise", "text", compare}, {0}};

MR_PLUGIN(.comparators = comparators);
