/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes each kind of NVTX range once for each line. It is built on the headers or a library. */
#include <nvToolsExt.h>
#include <stdio.h>

static nvtxEventAttributes_t called(const char *name)
{
	return (nvtxEventAttributes_t){ .version = NVTX_VERSION,
					.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
					.messageType = NVTX_MESSAGE_TYPE_ASCII,
					.message.ascii = name };
}

static void make_ranges(void)
{
	nvtxEventAttributes_t attributes = called("push Ex");
	nvtxDomainHandle_t domain;

	nvtxRangePushA("push A");
	nvtxRangePushA("push A");
	nvtxRangePushW(L"push W \u20ac");
	nvtxRangePushEx(&attributes);
	for (int depth = 0; depth < 4; depth++)
		nvtxRangePop();

	domain = nvtxDomainCreateA("domain");
	attributes = called("domain push");
	nvtxDomainRangePushEx(domain, &attributes);
	nvtxDomainRangePop(domain);
	attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
	attributes.message.registered = nvtxDomainRegisterStringA(domain, "registered");
	nvtxDomainRangePushEx(domain, &attributes);
	nvtxDomainRangePop(domain);

	nvtxRangeEnd(nvtxRangeStartA("start A"));
	nvtxRangeEnd(nvtxRangeStartW(L"start W"));
	attributes = called("start Ex");
	nvtxRangeEnd(nvtxRangeStartEx(&attributes));
	attributes = called("domain start");
	nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &attributes));
}

int main(void)
{
	char line[16];

	while (puts("ready") >= 0 && !fflush(stdout) && fgets(line, sizeof(line), stdin))
		make_ranges();
	return 0;
}
