/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/events.h"

#include "base/fields.h"

#define FIELD(name) TT_BIT(TT_FIELD_##name)

/* What the events of one kind share. They differ only in which end or which direction they are. */
#define ALLOCATES .fields = { FIELD(ALLOCATIONS), FIELD(SEGMENT_ALLOCATIONS) }
#define RELEASES .fields = { FIELD(FREES), FIELD(SEGMENT_FREES) }
#define BLOCK(keys)                                                       \
	keys "id ok space range counted memory device stream yields_to ", \
		.stack = { TT_STACK_FREQUENT, TT_STACK_RARE }
#define ON_HEAP .heap = true, .fields = { TT_HEAP_FIELD }
#define PAUSES "name ", "", .stack = { TT_STACK_FREQUENT }
#define NOTIFIES "ok ", .fields = { FIELD(NOTIFICATIONS) }
#define INPUTS "inputs signature inputs_when heavy output "
#define ON_GRAPH "stream ", "ok "
#define ON_DEVICE(keys) "handle ", keys

/* The help goes on from "The function". scripts/pack_reference.py puts it in the manual. */
const struct tt_event_info tt_events[TT_EVENT_COUNT] = {
	[TT_EVENT_OP] = { "op", "runs an op, from its entry to its exit", "",
			  "name name_like spelling node marker id table key unprobed "
			  "expects " INPUTS,
			  .span = true, .fields = { FIELD(WALLCLOCK) | FIELD(OP_SELF) } },
	[TT_EVENT_STEP] = { "step", "runs the model once", "", "ok instance_of inner_under ",
			    .span = true },
	[TT_EVENT_BATCH] = { "batch", "shows the size of the batch of the step around it",
			     "tokens ", "sequences decodes offsets part " },
	[TT_EVENT_LAYER] = { "layer", "runs a layer of the model", "name ",
			     "ok instance_of inner_under ", .span = true },
	[TT_EVENT_LABEL_BEGIN] = { "label_begin", "begins a range that the program names", "",
				   "name id space stack ok " },
	[TT_EVENT_LABEL_END] = { "label_end", "ends such a range", "", "id space stack ok " },
	[TT_EVENT_LABEL_REPEAT] = { "label_repeat", "may begin the latest range a second time", "",
				    "" },
	[TT_EVENT_AUTOGRAD_NODE] = { "autograd_node", "adds a node to a graph for a backward pass",
				     "handle ", "id " },
	[TT_EVENT_AUTOGRAD_SAVE] = { "autograd_save", "saves a block in such a graph", "id ", "",
				     .stack = { TT_STACK_FREQUENT } },
	[TT_EVENT_AUTOGRAD_RELEASE] = { "autograd_release",
					"destroys such a node, or lets go of a saved block", "",
					"handle id " },
	[TT_EVENT_COMPILE] = { "compile", "compiles a model, or a part of one", "", "name id ",
			       .span = true, .stack = { TT_STACK_RARE } },
	[TT_EVENT_COMPILE_BEGIN] = { "compile_begin", "begins what may become a compilation", "",
				     "name id " },
	[TT_EVENT_COMPILE_NAME] = { "compile_name", "names the compilation that has begun", "name ",
				    "" },
	[TT_EVENT_COMPILE_END] = { "compile_end", "ends that compilation as it returns", "", "ok ",
				   .span = true },
	[TT_EVENT_TRACING_BEGIN] = { "tracing_begin", "makes the thread's ops a compiler's", "",
				     "id " },
	[TT_EVENT_TRACING_END] = { "tracing_end", "makes them real again", "", "id " },
	[TT_EVENT_COLLECTIVE] = { "collective", "exchanges data with other ranks", "name ",
				  "size ok handle last_buffer stream group_name group_rank "
				  "group_size sequence ",
				  .span = true },
	[TT_EVENT_TRANSFER_BEGIN] = { "transfer_begin", "starts to carry out a collective",
				      "handle ", "" },
	[TT_EVENT_TRANSFER_BUFFER] = { "transfer_buffer", "is given the data of a collective",
				       "size ", "" },
	[TT_EVENT_TRANSFER_END] = { "transfer_end", "shows that a collective has ended", "handle ",
				    "ok " },
	[TT_EVENT_TENSOR] = { "tensor", "is none: the probe describes a tensor",
			      "rank sizes key table ",
			      "ok elements data on_host reversed accessors " },
	[TT_EVENT_PAUSE] = { "pause", "holds the program up", PAUSES, .span = true },
	[TT_EVENT_PAUSE_BEGIN] = { "pause_begin", "marks the start of a pause", PAUSES },
	[TT_EVENT_PAUSE_END] = { "pause_end", "marks the end of a pause", "", "" },
	[TT_EVENT_CATCH] = { "catch", "is called where an exception is caught", "", "" },
	[TT_EVENT_LIBRARY] = { "library", "loads or unloads libraries", "", "before " },

	[TT_EVENT_ALLOC] = { "alloc", "allocates a block", "tier size ", BLOCK("same_as "),
			     ALLOCATES },
	[TT_EVENT_WITNESS] = { "witness", "must call an allocator", "tier ", "ok ", ALLOCATES },
	[TT_EVENT_FREE] = { "free", "frees a block", "tier ", BLOCK("size refused innermost "),
			    RELEASES },
	[TT_EVENT_RETAIN] = { "retain", "adds a reference to a block", "tier id ",
			      "ok space start size ", RELEASES },
	[TT_EVENT_FAILED_ALLOC] = { "failed_alloc", "is called when an allocation has failed",
				    "tier ", "size space memory device ",
				    .stack = { TT_STACK_RARE, TT_STACK_RARE } },
	[TT_EVENT_TOTALS] = { "totals", "is told the allocator's own totals", "",
			      "allocated reserved memory device " },
	[TT_EVENT_HEAP_ALLOC] = { "heap_alloc", "is `malloc`, `realloc` or one of their kin",
				  "id size ", "old old_size arena ok ", ON_HEAP,
				  .stack = { TT_STACK_ALWAYS } },
	[TT_EVENT_HEAP_FREE] = { "heap_free", "is `free` or one of its kin", "", "id size arena ",
				 ON_HEAP },
	[TT_EVENT_OTHER_HEAP] = { "other_heap", "shows that some blocks go unseen", "unprobed ", "",
				  ON_HEAP },
	[TT_EVENT_MAPPING_BEGIN] = { "mapping_begin",
				     "is about to ask the kernel for `mmap` or its kin", "", "",
				     .heap = true, .stack = { TT_STACK_ALWAYS } },
	[TT_EVENT_MAPPING_END] = { "mapping_end", "has the kernel's answer", "", "", .heap = true },

	[TT_EVENT_CONTEXT] = { "context", "shows a context's device", "device ", "id ok " },
	[TT_EVENT_SWITCH] = { "switch", "changes the thread's context", "",
			      "id device push pop ok " },
	[TT_EVENT_STREAM] = { "stream", "creates a stream", "stream ",
			      "independent unordered device ok " },
	[TT_EVENT_ENQUEUE] = { "enqueue", "puts a work item on a stream", "work stream ",
			       "kernel name name_like guess size direction blocking handle "
			       "waits_for ok table key yields_to ",
			       .span = true,
			       .fields = { FIELD(WALLCLOCK) | FIELD(ENQUEUE_BEGINS) |
					   FIELD(ENQUEUE_ENDS) } },
	[TT_EVENT_SYNC] = { "sync", "waits for a stream, for events or for a context", "",
			    "stream handle waits_for id ok yields_to ", .span = true,
			    .stack = { TT_STACK_RARE },
			    .fields = { FIELD(WALLCLOCK) | FIELD(HOST_SYNCS) } },
	[TT_EVENT_QUERY] = { "query", "shows that work is complete", "", "stream handle ok " },
	[TT_EVENT_RECORD] = { "record", "makes an event stand for a stream's present end", "",
			      "handle stream waits_for ok " },
	[TT_EVENT_WAIT] = { "wait", "holds a stream back until events are complete", "stream ",
			    "handle waits_for ok ", .fields = { FIELD(WAITS) } },
	[TT_EVENT_CALLBACK] = { "callback", "registers an event's callback", "handle ", NOTIFIES },
	[TT_EVENT_NOTIFICATION] = { "notification", "is a callback that fires", "", NOTIFIES },
	[TT_EVENT_GRAPH_BEGIN] = { "graph_begin", "starts capturing a graph", ON_GRAPH },
	[TT_EVENT_GRAPH_END] = { "graph_end", "ends capturing a graph", ON_GRAPH },
	[TT_EVENT_KERNEL_NAME] = { "kernel_name", "names a kernel", "",
				   "kernel name name_like same_as guess ok " },

	[TT_EVENT_SUBMIT] = { "submit", "is the device taking a work item", ON_DEVICE("") },
	[TT_EVENT_DEVICE_BEGIN] = { "device_begin", "is the device starting an item",
				    ON_DEVICE("") },
	[TT_EVENT_DEVICE_END] = { "device_end", "is the device finishing an item",
				  ON_DEVICE("work direction name name_like ") },
	[TT_EVENT_DEVICE_SPAN] = { "device_span", "reports when a kernel or a copy ran",
				   "work start end ",
				   "name size direction device stream enqueued stack " },
	[TT_EVENT_COLLECTOR] = { "collector", "reports a collector's state", "state ",
				 "size start end switch " },
};
