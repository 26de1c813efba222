"""Running configurations and keeping what was measured.

`settings` reads [run] and [metrics], and `session` opens the study's folder. From there, one run goes this way:

    driver          takes a Request, and makes a Task of it for each repeat
    command_runner  has `planner` turn the Task into a job, in a Ticket (`replay` looks it up in a table instead)
    executors       save the Ticket, and start its job here or in a queue
    worker          builds, runs, times and checks the program, and saves the outcome beside the Ticket
    journal_writer  appends it as a Measurement. Only then is the Ticket removed
"""
