// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Runs an AOTInductor library as many times as each line on stdin says, without Python.
#include <ATen/ops/ones.h>
#include <torch/csrc/inductor/aoti_runner/model_container_runner_cpu.h>

#include <iostream>

int main(int, char **arguments)
{
	torch::inductor::AOTIModelContainerRunnerCpu runner(arguments[1]);
	std::vector<at::Tensor> inputs = { at::ones({ 64, 64 }) };

	for (int times; std::cin >> times;) {
		while (times--)
			runner.run(inputs);
		std::cout << "done" << std::endl;
	}
}
