"""Running a trial, and keeping it.

`settings` reads [run] and [metrics], and `session` opens the study's folder. From there, one trial goes this way:

    command_runner  has `planner` turn it into a job, in a Ticket (`replay` looks it up, and `function` calls Python)
    executors       save the Ticket, and start its job here or in a queue
    worker          builds, runs, times and checks the program, and saves the outcome beside the Ticket
    journal         appends the trial. Only then is the Ticket removed
"""
