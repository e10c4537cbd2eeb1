/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/serve/exporter.h"

#include <microhttpd.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "output/export/metrics.h"

/* Each may hold a page, so these bound what stuck scrapers can take, and for how long. */
#define MAX_CONNECTIONS 32
#define IDLE_SECONDS 10

/* A flood of scrapes must not keep the loop from its work. */
#define LEAST_GAP (50 * TT_MILLISECOND)

/* Under Prometheus's own timeout. The loop is away while it plans a file. */
#define TIMEOUT_SECONDS 8

#define PLAIN "text/plain; charset=utf-8"

struct tt_exporter {
	struct MHD_Daemon *daemon;
	int request_fd; /* an eventfd */
	uint64_t answered_at;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct tt_metrics_snapshot answer;
	bool waiting, stopping;
};

static bool fetch(struct tt_exporter *exporter, struct tt_metrics_snapshot *snapshot)
{
	uint64_t since = tt_now() - exporter->answered_at;
	struct timespec deadline;
	bool answered;
	int late = 0;

	if (since < LEAST_GAP)
		usleep((LEAST_GAP - since) / TT_MICROSECOND);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += TIMEOUT_SECONDS;

	pthread_mutex_lock(&exporter->lock);
	exporter->waiting = true;
	eventfd_write(exporter->request_fd, 1);
	while (exporter->waiting && !exporter->stopping && !late)
		late = pthread_cond_clockwait(&exporter->changed, &exporter->lock, CLOCK_MONOTONIC,
					      &deadline);
	answered = !exporter->waiting;
	exporter->waiting = false;
	*snapshot = exporter->answer;
	exporter->answer = (struct tt_metrics_snapshot){ 0 };
	pthread_mutex_unlock(&exporter->lock);

	exporter->answered_at = tt_now();
	return answered;
}

void tt_exporter_answer(struct tt_exporter *exporter, struct tt_metrics_snapshot *snapshot)
{
	eventfd_t count;

	pthread_mutex_lock(&exporter->lock);
	eventfd_read(exporter->request_fd, &count);
	if (exporter->waiting) {
		exporter->answer = *snapshot;
		*snapshot = (struct tt_metrics_snapshot){ 0 };
		exporter->waiting = false;
		pthread_cond_signal(&exporter->changed);
	}
	pthread_mutex_unlock(&exporter->lock);
	tt_metrics_snapshot_clear(snapshot);
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned int status,
			     const char *type, const char *body)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result scrape(struct tt_exporter *exporter, struct MHD_Connection *connection)
{
	tt_cleanup(tt_metrics_snapshot_clear) struct tt_metrics_snapshot snapshot = { 0 };
	tt_autofree char *page = NULL;
	FILE *stream;
	size_t size;
	bool whole;

	if (!fetch(exporter, &snapshot))
		return reply(connection, MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN,
			     "tensortap is busy with a file of a target, or is ending\n");
	stream = open_memstream(&page, &size);
	if (!stream)
		return MHD_NO;
	tt_metrics_write(&snapshot, stream);
	whole = !ferror(stream);
	if (fclose(stream) || !whole)
		return MHD_NO;
	return reply(connection, MHD_HTTP_OK, TT_METRICS_TYPE, page);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *upload, size_t *upload_size, void **state)
{
	(void)version;
	(void)upload;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return reply(connection, MHD_HTTP_METHOD_NOT_ALLOWED, PLAIN, "use GET\n");
	/* The first call comes with the headers. An answer to it would close the connection. */
	if (!*state || *upload_size) {
		*state = context;
		*upload_size = 0;
		return MHD_YES;
	}
	if (!strcmp(path, "/metrics"))
		return scrape(context, connection);
	return reply(connection, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK, PLAIN,
		     "tensortap has its metrics at /metrics\n");
}

int tt_exporter_start(int listener, struct tt_exporter **out, struct tt_error *error)
{
	tt_cleanup(tt_exporter_stop) struct tt_exporter *exporter = malloc(sizeof(*exporter));
	tt_autoclose int socket = listener;

	if (!exporter)
		return tt_out_of_memory(error);
	*exporter = (struct tt_exporter){ .request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .changed = PTHREAD_COND_INITIALIZER };
	if (exporter->request_fd < 0)
		return tt_fail(error, -errno, "cannot start the HTTP server: %m");
	exporter->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, exporter,
		MHD_OPTION_LISTEN_SOCKET, TT_TAKE_FD(socket), MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	if (!exporter->daemon)
		return tt_fail(error, -EIO, "cannot start the HTTP server: %m");
	*out = TT_TAKE(exporter);
	return 0;
}

int tt_exporter_fd(const struct tt_exporter *exporter)
{
	return exporter->request_fd;
}

void tt_exporter_stop(struct tt_exporter **pointer)
{
	struct tt_exporter *exporter = *pointer;

	if (!exporter)
		return;
	pthread_mutex_lock(&exporter->lock);
	exporter->stopping = true;
	pthread_cond_signal(&exporter->changed);
	pthread_mutex_unlock(&exporter->lock);
	if (exporter->daemon)
		MHD_stop_daemon(exporter->daemon);
	tt_close(&exporter->request_fd);
	tt_free(pointer);
}
