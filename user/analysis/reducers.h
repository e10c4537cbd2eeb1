/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The list of all reducers. */
#pragma once

/*
 * X(name) stands for "const struct tt_reducer tt_name_reducer". Every callback runs in this order,
 * so a reducer that watches the calls of another, or reads its rows, comes after it.
 */
#define TT_REDUCERS(X)                                                                   \
	X(heap_hits)                                                                     \
	X(inputs)                                                                        \
	X(ops)                                                                           \
	X(compilations)                                                                  \
	X(steps)                                                                         \
	X(layers)                                                                        \
	X(shapes)                                                                        \
	X(flops)                                                                         \
	X(label_sums)                                                                    \
	X(labels)                                                                        \
	X(named_metrics)                                                                 \
	X(drivers)                                                                       \
	X(streams)                                                                       \
	X(kernels)                                                                       \
	X(syncs)                                                                         \
	X(work)                                                                          \
	X(collectives)                                                                   \
	X(ranks)                                                                         \
	X(collector)                                                                     \
	/* It lends an allocation a stack, before the next counts it. */                 \
	X(heap_tensors)                                                                  \
	X(allocs)                                                                        \
	X(frees)                                                                         \
	X(retains)                                                                       \
	X(totals)                                                                        \
	/* These read blocks that the next forgets at an end. */                         \
	X(history)                                                                       \
	X(resident)                                                                      \
	X(ledger)                                                                        \
	X(live)                                                                          \
	X(autograd)                                                                      \
	X(memory)                                                                        \
	X(heap_calls)                                                                    \
	X(heap_sites)                                                                    \
	X(heap)                                                                          \
	X(heap_rows)                                                                     \
	X(double_frees)                                                                  \
	X(mappers)                                                                       \
	X(address_space)                                                                 \
	X(mappings)                                                                      \
	X(thread_time)                                                                   \
	X(sampling)                                                                      \
	X(sampled_ops)                                                                   \
	X(cpus)                                                                          \
	X(marks)                                                                         \
	/* It looks at a pause before the next ends it. */                               \
	X(slow_steps)                                                                    \
	X(stalls)                                                                        \
	X(last_events)                                                                   \
	X(heavy_ops)                                                                     \
	X(site_evidence)                                                                 \
	X(thread_evidence)                                                               \
	X(thread_dump)                                                                   \
	X(open_waits)                                                                    \
	/* What its stacks show of launchers must not move the sites of probed calls. */ \
	X(hotspots)                                                                      \
	X(op_lines)
